package jsonexample

import (
	"fmt"
	"regexp"
	"regexp/syntax"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

const word = "moo"

// formats holds a value of each format, with a place for a number. The names and addresses are reserved for examples.
var formats = map[string]string{
	"date-time": "2%03d-01-01T00:00:00Z", "date": "2%03d-01-01", "time": "00:00:00.%03dZ", "duration": "P%dD",
	"email": "moo%d@example.com", "idn-email": "moo%d@example.com", "hostname": "moo%d.example.com", "idn-hostname": "moo%d.example.com",
	"uri": "https://example.com/%d", "url": "https://example.com/%d", "iri": "https://example.com/%d",
	"ipv4": "192.0.2.%d", "ipv6": "2001:db8::%d", "json-pointer": "/%d", "relative-json-pointer": "%d",
	"uuid": "00000000-0000-4000-8000-%012d", "uuid4": "00000000-0000-4000-8000-%012d",
}

func (s *search) text(all rules, variant int) bool {
	least, most := all.counts("minLength", "maxLength")
	if least > most || !s.spend(least) {
		return false
	}
	text := strings.Repeat(word, least/len(word)+1)
	if variant > 0 {
		text = strconv.Itoa(variant) + text
	}
	text = text[:min(len(text), most)]
	for _, format := range each[string](all, "format") {
		if known, ok := formats[format]; ok {
			text = fmt.Sprintf(known, 1+variant)
		}
	}
	for _, pattern := range each[string](all, "pattern") {
		text = s.matching(pattern, text, least, variant)
	}
	length := utf8.RuneCountInString(text)
	return length >= least && length <= most && s.writeJSON(text)
}

// matching returns text if it matches, and otherwise one that does. A pattern that
// Go cannot read, such as one that looks ahead, leaves the text as it is.
func (s *search) matching(pattern, text string, least, variant int) string {
	if !s.spend(4 * len(pattern)) {
		return text
	}
	parsed, err := syntax.Parse(pattern, syntax.Perl)
	if err != nil || !s.spend(programSize(parsed)*(1+len(text)/64)) {
		return text
	}
	compiled, err := regexp.Compile(pattern)
	if err != nil || compiled.MatchString(text) {
		return text
	}
	shortest := expansion{variant: variant}
	shortest.add(parsed)
	long := expansion{variant: variant, spare: least - len(shortest.text)}
	long.add(parsed)
	// What no repeat could add goes beside the match, where the pattern has no anchor.
	text, padding := string(long.text), strings.Repeat("o", max(0, least-len(long.text)))
	for _, padded := range []string{text + padding, padding + text} {
		if compiled.MatchString(padded) {
			return padded
		}
	}
	return text
}

// programSize estimates the instructions of a compiled pattern, in which every repeat is written out.
func programSize(re *syntax.Regexp) int {
	size := 1 + len(re.Rune)
	for _, sub := range re.Sub {
		size += programSize(sub) * max(1, re.Min, re.Max)
	}
	return size
}

// expansion builds a text that a pattern matches.
type expansion struct {
	text    []rune
	spare   int // the characters that repeats should add to the fewest possible
	variant int
}

func (e *expansion) add(re *syntax.Regexp) {
	switch re.Op {
	case syntax.OpLiteral:
		e.text = append(e.text, re.Rune...)
	case syntax.OpCharClass:
		e.addOneOf(re.Rune)
	case syntax.OpAnyChar, syntax.OpAnyCharNotNL:
		e.addOneOf([]rune{'a', 'z'})
	case syntax.OpAlternate:
		e.add(re.Sub[0])
	case syntax.OpStar:
		e.repeat(re.Sub[0], 0, -1)
	case syntax.OpPlus:
		e.repeat(re.Sub[0], 1, -1)
	case syntax.OpQuest:
		e.repeat(re.Sub[0], 0, 1)
	case syntax.OpRepeat:
		e.repeat(re.Sub[0], re.Min, re.Max)
	default:
		for _, sub := range re.Sub {
			e.add(sub)
		}
	}
}

// repeat has no upper bound if most is negative.
func (e *expansion) repeat(re *syntax.Regexp, least, most int) {
	for range least {
		e.add(re)
	}
	for count := least; e.spare > 0 && count != most; count++ {
		once := expansion{}
		once.add(re)
		if len(once.text) == 0 {
			return
		}
		e.text, e.spare = append(e.text, once.text...), e.spare-len(once.text)
	}
}

// addOneOf takes a letter or a digit if the ranges have one. They are pairs of a first and a last character.
func (e *expansion) addOneOf(ranges []rune) {
	var choices []rune
	for _, plain := range [][2]rune{{'a', 'z'}, {'1', '9'}, {'A', 'Z'}, {'0', '0'}} {
		for pair := range slices.Chunk(ranges, 2) {
			for r := max(pair[0], plain[0]); r <= min(pair[1], plain[1]); r++ {
				choices = append(choices, r)
			}
		}
	}
	if len(choices) == 0 {
		choices = ranges
	}
	if len(choices) > 0 {
		e.text, e.variant = append(e.text, choices[e.variant%len(choices)]), e.variant/len(choices)
	}
}

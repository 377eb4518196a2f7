package replay

import (
	"iter"
	"regexp"
	"strconv"
	"strings"
)

// Mark is a decimal mark.
type Mark string

// Choices implements conf.Chooser.
func (Mark) Choices() []string { return []string{"point", "comma"} }

var (
	numberAndUnit = regexp.MustCompile(`^\+?([\d.,](?:[\d.,'’ ]*\d)?(?:[eE][+-]?\d+)?) ?(\D*)$`)
	numberForms   = map[Mark]*regexp.Regexp{
		"point": regexp.MustCompile(`^([1-9]\d{0,2}(?:[,'’ ]\d{3})+|\d*)(?:\.(\d+))?([eE].+)?$`),
		"comma": regexp.MustCompile(`^([1-9]\d{0,2}(?:[.'’ ]\d{3})+|\d*)(?:,(\d+))?([eE].+)?$`),
	}
	grouping = strings.NewReplacer(",", "", ".", "", "'", "", "’", "", " ", "")
)

// parse reads the number at the start of text, and returns what follows it.
func (m Mark) parse(text string) (value float64, suffix string, ok bool) {
	// A trace has millions of cells, and most are plain digits or plainly no number.
	if strings.Contains(text, ":") && strings.IndexByte(text, ':') < strings.LastIndexAny(text, "0123456789") {
		return 0, "", false
	}
	if digits, err := strconv.ParseUint(text, 10, 64); err == nil {
		return float64(digits), "", true
	}
	whole := numberAndUnit.FindStringSubmatch(text)
	if whole == nil {
		return 0, "", false
	}
	parts := numberForms[m].FindStringSubmatch(whole[1])
	if parts == nil {
		return 0, "", false
	}
	value, err := strconv.ParseFloat(grouping.Replace(parts[1])+"."+parts[2]+parts[3], 64)
	return value, whole[2], err == nil
}

// detectDecimalMark finds the decimal mark. One number that only one mark can explain, such as 0.5, settles the whole file.
func (r *reader) detectDecimalMark(records iter.Seq[*record]) error {
	r.mark = r.Decimal
	if r.mark != "" {
		return nil
	}
	var ambiguity error
	r.mark = "point"
	var cells []cell
	for record := range records {
		cells = append(append(cells[:0], record.time), record.figures...)
		for _, cell := range cells {
			withPoint, _, point := Mark("point").parse(cell.text)
			withComma, _, comma := Mark("comma").parse(cell.text)
			switch {
			case point && !comma:
				return nil
			case comma && !point:
				r.mark = "comma"
				return nil
			case withPoint != withComma && ambiguity == nil:
				ambiguity = cell.errorf("could be %v or %v; set replay.decimal to point or comma", withPoint, withComma)
			}
		}
	}
	return ambiguity
}

func (r *reader) number(c cell) (value float64, suffix string, err error) {
	if value, suffix, ok := r.mark.parse(c.text); ok {
		return value, suffix, nil
	}
	if _, _, negative := r.mark.parse(strings.TrimLeft(c.text, "-−")); negative {
		return 0, "", c.errorf("is negative; correct it")
	}
	if !numberAndUnit.MatchString(c.text) {
		return 0, "", c.errorf("is not a number; correct it, or empty it and set replay.gaps: hold")
	}
	return 0, "", c.errorf("is not a number with a decimal %s; correct it, or set replay.decimal", r.mark)
}

package resilience4j

import (
	"encoding/json"
	"errors"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/drover/drover/internal/config"
	"github.com/drover/drover/internal/units"
	"github.com/drover/drover/policies"
)

var capital = regexp.MustCompile(`[A-Z]`)

// place returns where a level has a key, or would have it.
func (l *level) place(key string) config.Node {
	if v, written := l.values[key]; written {
		return v.Node
	}
	if l.hyphens {
		key = strings.ToLower(capital.ReplaceAllString(key, "-$0"))
	}
	return l.parent.Get(l.prefix + key)
}

// addKey lets a key be changed. It is written on the instance, so that others which share a config keep their values.
// A placeholder is left alone, since the value is then somebody else's to set.
func (b *builder) addKey(c chain, name string, key config.Key) {
	if c.own != nil && !placeholder.MatchString(c.get(name).Text()) {
		key.Path, key.At = c.module+"."+name, c.own.place(name)
		b.policy.Keys = append(b.policy.Keys, key)
	}
}

func wholeKey(n, least int, values string) config.Key {
	return config.Key{Unit: config.Whole(least, math.MaxInt32), Value: strconv.Itoa(n), Range: values}
}

func percentKey(n float64, values string) config.Key {
	return config.Key{Unit: config.Percent(config.Number(1, 100)), Value: units.FormatNumber(n), Range: values}
}

func durationKey(length policies.Duration, least time.Duration, values string) config.Key {
	return config.Key{Unit: config.Duration(least, writeDuration), Value: length.String(), Range: values}
}

const bothFlags = "[false, true]"

func flagUnit(text string) (json.RawMessage, error) {
	if text != "true" && text != "false" {
		return nil, errors.New("expected true or false")
	}
	return json.RawMessage(text), nil
}

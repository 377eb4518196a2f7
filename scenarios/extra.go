package scenarios

import (
	"fmt"

	"github.com/drover/drover/internal/conf"
	"github.com/drover/drover/policies"
)

// AddPolicy adds a policy, made in Go, to those of each scenario.
func (o *Options) AddPolicy(name string, policy policies.Policy) {
	o.Extra = append(o.Extra, conf.Entry[policies.Policy]{Name: name, Value: policy})
}

// AddExpectations adds expectations about a policy, written as in a file, to those of each scenario.
func (o *Options) AddExpectations(policy string, expectations ...string) {
	o.ExtraExpect = append(o.ExtraExpect, conf.Entry[[]string]{Name: policy, Value: expectations})
}

func (r *reader) addExtraClaims(s *Scenario) error {
	for _, extra := range r.ExtraExpect {
		for _, text := range extra.Value {
			claims, err := parseClaims(conf.Named[[]string]{{Name: extra.Name, Value: []string{text}}}, s.Vocabulary())
			if err != nil {
				return fmt.Errorf("scenario %q: the expectation %q: %w", s.Name, text, err)
			}
			s.Claims = append(s.Claims, claims...)
		}
	}
	return nil
}

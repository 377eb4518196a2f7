package mockupstream

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/drover/drover/internal/conf"
)

// Price is what tokens cost, by model. The name "default" stands for all other models.
type Price conf.Named[TokenPrice]

const anyModel = "default"

// TokenPrice is dollars a million tokens. In a file, one number stands for both.
type TokenPrice struct {
	// Input is the price of prompt tokens.
	Input float64 `json:"input" required:"true"`
	// Output is the price of the tokens that are generated.
	Output float64 `json:"output" required:"true"`
}

// Bind reads one price for every model, or a map of models to prices.
func (p *Price) Bind(node *conf.Node) error {
	byDirection := node.Child("input") != nil || node.Child("output") != nil
	if node.Kind == conf.Map && !byDirection {
		return conf.Bind(node, (*conf.Named[TokenPrice])(p))
	}
	if byDirection && len(node.Children) > 2 {
		return node.Errorf("mixes input and output with the names of models; write {input: 2, output: 8} alone, or under each model's name")
	}
	*p = Price{{Name: anyModel}}
	return conf.Bind(node, &(*p)[0].Value)
}

// MarshalJSON writes the form that [Price.Bind] reads.
func (p Price) MarshalJSON() ([]byte, error) {
	if len(p) == 1 && p[0].Name == anyModel {
		return json.Marshal(p[0].Value)
	}
	return json.Marshal(conf.Named[TokenPrice](p))
}

// plainTokenPrice is a TokenPrice without its methods.
type plainTokenPrice TokenPrice

// Bind reads a number, or {input, output}. A number may start with a dollar sign.
func (p *TokenPrice) Bind(node *conf.Node) error {
	node = node.Clone()
	for _, number := range append([]*conf.Node{node}, node.Children...) {
		number.Text = strings.TrimPrefix(number.Text, "$")
	}
	if node.Kind == conf.Map {
		return conf.Bind(node, (*plainTokenPrice)(p))
	}
	err := conf.Bind(node, &p.Input)
	p.Output = p.Input
	return err
}

// MarshalJSON writes the form that [TokenPrice.Bind] reads.
func (p TokenPrice) MarshalJSON() ([]byte, error) {
	if p.Input == p.Output {
		return json.Marshal(p.Input)
	}
	return json.Marshal(plainTokenPrice(p))
}

func (p Price) check(models []string) error {
	prices := conf.Named[TokenPrice](p)
	if slices.ContainsFunc(p, func(price conf.Entry[TokenPrice]) bool { return min(price.Value.Input, price.Value.Output) < 0 }) {
		return conf.Problem("", "must be 0 or more")
	}
	unpriced := len(models) == 0 || slices.ContainsFunc(models, func(model string) bool { return prices.Find(model) == nil })
	if len(p) > 0 && unpriced && prices.Find(anyModel) == nil {
		return conf.Problem("", "its keys are models, and some would cost nothing; add a %q price, or list exactly the priced ones in models", anyModel)
	}
	return nil
}

// cost is in dollars.
func (p Price) cost(model string, promptTokens, outputTokens int64) float64 {
	if len(p) == 0 {
		return 0
	}
	prices := conf.Named[TokenPrice](p)
	price := cmp.Or(prices.Find(model), prices.Find(anyModel))
	return (float64(price.Input*float64(promptTokens)) + float64(price.Output*float64(outputTokens))) / 1e6
}

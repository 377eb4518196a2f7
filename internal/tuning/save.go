package tuning

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/drover/drover/internal/conf"
	"github.com/drover/drover/internal/layerpath"
	"github.com/drover/drover/internal/splice"
	"github.com/drover/drover/internal/system"
	"github.com/drover/drover/internal/tunespec"
	"github.com/drover/drover/internal/tuning/report"
	"github.com/drover/drover/policies"
	"github.com/drover/drover/scenarios"
)

func sameJSON[Value any](a, b Value) bool {
	x, errX := json.Marshal(a)
	y, errY := json.Marshal(b)
	return errX == nil && errY == nil && bytes.Equal(x, y)
}

// layersJSON writes the layers without the keys that keep their defaults and were not varied.
func layersJSON(c *report.Choice) (json.RawMessage, error) {
	varied := strings.Split(conf.Fold(strings.Join(c.Settings.Names(), ".")), ".")
	client, err := listJSON(c.Layers.Client, varied)
	if err != nil || len(c.Layers.Services) == 0 {
		return client, err
	}
	services := make(conf.Named[json.RawMessage], len(c.Layers.Services))
	for i, service := range c.Layers.Services {
		services[i].Name = service.Name
		if services[i].Value, err = listJSON(service.Value, varied); err != nil {
			return nil, err
		}
	}
	return json.Marshal(map[string]any{layerpath.Client: client, layerpath.Services: services})
}

func listJSON(list policies.Policy, varied []string) (json.RawMessage, error) {
	layers := make([]conf.Named[conf.Named[json.RawMessage]], len(list))
	for i, layer := range list {
		keys, err := keysOf(layer)
		defaults, defaultsErr := keysOf(policies.NewLayer(layer.Kind()))
		if err = cmp.Or(err, defaultsErr, shortenHeldLists(layer, keys, varied)); err != nil {
			return nil, err
		}
		keys = slices.DeleteFunc(keys, func(key conf.Entry[json.RawMessage]) bool {
			usual := defaults.Find(key.Name)
			return usual != nil && bytes.Equal(*usual, key.Value) && !slices.Contains(varied, key.Name)
		})
		layers[i] = conf.Named[conf.Named[json.RawMessage]]{{Name: layer.Kind(), Value: keys}}
	}
	return json.Marshal(layers)
}

// shortenHeldLists writes in the same way the lists that a layer holds under its own keys, as by_upstream does.
func shortenHeldLists(layer policies.Layer, keys conf.Named[json.RawMessage], varied []string) (err error) {
	router, ok := layer.(policies.Router)
	if !ok {
		return nil
	}
	for _, branch := range router.Branches() {
		if held := keys.Find(strings.Join(branch.Keys, ".")); held != nil && err == nil {
			*held, err = listJSON(branch.Layers, varied)
		}
	}
	return err
}

func keysOf(layer policies.Layer) (keys conf.Named[json.RawMessage], err error) {
	data, err := json.Marshal(layer)
	gjson.ParseBytes(data).ForEach(func(key, value gjson.Result) bool {
		keys = append(keys, conf.Entry[json.RawMessage]{Name: key.Str, Value: json.RawMessage(value.Raw)})
		return true
	})
	return keys, err
}

// withChoice reads the file anew, so that edits made during a search are kept.
func (p *Problem) withChoice(path string, choice *report.Choice) ([]byte, error) {
	file, isScenario := p.source.File, p.destinationOf(path) == toScenario
	if !isScenario {
		file = p.selection.Options.PoliciesFile
	}
	source := cmp.Or(file, p.source.Name)
	before, _ := scenarios.BuiltinText(source)
	if file != "" {
		if info, err := os.Stat(source); err == nil && !info.Mode().IsRegular() {
			return nil, fmt.Errorf("%s cannot be read a second time; tune a regular file", source)
		}
		var err error
		if before, err = os.ReadFile(source); err != nil {
			return nil, err
		}
	}
	if strings.EqualFold(filepath.Ext(path), ".json") && !conf.IsJSON(before) {
		return nil, fmt.Errorf("%s is YAML, and is saved as it is written; end the name of %s in .yaml", source, path)
	}
	layers, err := layersJSON(choice)
	if err != nil {
		return nil, err
	}
	before, err = relocate(before, source, path)
	if err != nil {
		return nil, err
	}
	for _, setting := range choice.Settings {
		if isScenario && tunespec.IsScenarioValue(setting.Name) {
			if before, err = withValue(source, before, setting); err != nil {
				return nil, err
			}
		}
	}
	after, err := splice.Put(before, []string{"policies", choice.Name}, layers)
	if err == nil {
		err = verify(path, before, after, choice)
	}
	if err != nil {
		return nil, fmt.Errorf("%s cannot be added to %s, so paste it in by hand: %w", choice.Name, source, err)
	}
	return after, nil
}

// verify reads the new text back. It must hold the choice, and all else as before.
func verify(source string, before, after []byte, choice *report.Choice) error {
	older, err := conf.Parse(source, before)
	newer, newerErr := conf.Parse(source, after)
	if err = cmp.Or(err, newerErr); err != nil {
		return err
	}
	var saved system.Policy
	if node := newer.Child("policies").Child(choice.Name); node == nil || conf.Bind(node, &saved) != nil || !sameJSON(saved, choice.Layers) {
		return errors.New("it would not read back the same")
	}
	for _, root := range []*conf.Node{older, newer} {
		if all := root.Child("policies"); all != nil {
			if all.Remove(choice.Name); len(all.Children) == 0 {
				root.Remove("policies")
			}
		}
	}
	if !sameJSON(older, newer) {
		return errors.New("that would change something else in the file")
	}
	// A file that needs --policies or --set to be whole cannot be checked further.
	if _, err := scenarios.Parse(source, before, scenarios.Options{}); err == nil {
		_, err = scenarios.Parse(source, after, scenarios.Options{})
		return err
	}
	return nil
}

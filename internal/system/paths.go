package system

import (
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/drover/drover/internal/conf"
	"github.com/drover/drover/internal/layerpath"
	"github.com/drover/drover/policies"
)

// Lists yields the client's layers and then each service's, with what the paths of their layers start with.
func (p Policy) Lists() iter.Seq2[string, policies.Policy] {
	return func(yield func(string, policies.Policy) bool) {
		if !yield("", p.Client) {
			return
		}
		for _, service := range p.Services {
			if !yield(layerpath.InService(service.Name), service.Value) {
				return
			}
		}
	}
}

// Walk yields, with its path, the layers of the client and of each service. It leaves out
// a list inside a layer if that holds a preset, which is expanded only when a setting names one of its keys.
func (p Policy) Walk() iter.Seq2[string, policies.Layer] {
	return func(yield func(string, policies.Layer) bool) {
		for prefix, layers := range p.Lists() {
			var unexpanded []string
			for node := range layers.Walk() {
				if holder := node.Path[:strings.LastIndex(node.Path, node.Layer.Kind())]; node.Expanded && holder != "" {
					unexpanded = append(unexpanded, holder)
				}
			}
			for node := range layers.Walk() {
				hidden := slices.ContainsFunc(unexpanded, func(holder string) bool { return strings.HasPrefix(node.Path, holder) })
				if !hidden && !yield(prefix+node.Path, node.Layer) {
					return
				}
			}
		}
	}
}

// Get returns the present value at a path, as [policies.Policy.Get] does.
func (p Policy) Get(path string) (string, error) {
	list, rest, err := p.find(path)
	if err != nil {
		return "", err
	}
	return list.Get(rest)
}

// With returns a copy with the settings changed, as [policies.Policy.With] does.
// The path of a whole list, "client" or "services.NAME", replaces or adds that list before the other
// settings apply. Presets are expanded in the lists that change. source names the settings in errors.
func (p Policy) With(source string, settings ...policies.Setting) (Policy, error) {
	p.Services = slices.Clone(p.Services)
	settings, err := p.replaceLists(source, settings)
	if err != nil {
		return Policy{}, err
	}
	ofList := map[*policies.Policy][]policies.Setting{}
	var lists []*policies.Policy
	for _, setting := range settings {
		list, rest, err := p.find(setting.Path)
		if err != nil {
			return Policy{}, &conf.Error{Source: source, Path: setting.Path, Message: err.Error()}
		}
		if ofList[list] == nil {
			lists = append(lists, list)
		}
		ofList[list] = append(ofList[list], policies.Setting{Path: rest, Value: setting.Value})
	}
	for _, list := range lists {
		changed, err := list.With(source+p.placeOf(list), ofList[list]...)
		if err != nil {
			return Policy{}, err
		}
		*list = changed
	}
	return p, nil
}

// replaceLists applies the settings that name a whole list, and returns the others.
func (p *Policy) replaceLists(source string, settings []policies.Setting) (others []policies.Setting, err error) {
	for _, setting := range settings {
		name, inService := layerpath.CutList(setting.Path)
		if inService && name != "" && !strings.Contains(name, ".") && p.Services.Index(name) < 0 {
			p.Services = append(p.Services, conf.Entry[policies.Policy]{Name: name})
		}
		list, rest, err := p.find(setting.Path)
		if err != nil || rest != "" {
			others = append(others, setting)
			continue
		}
		value, err := conf.ParseValue(source+p.placeOf(list), setting.Value)
		if err == nil {
			err = conf.Bind(value, list)
		}
		if err != nil {
			return nil, err
		}
	}
	return others, nil
}

// placeOf is what an error adds to its source to name a list.
func (p *Policy) placeOf(list *policies.Policy) string {
	for i := range p.Services {
		if list == &p.Services[i].Value {
			return "." + layerpath.Services + "." + p.Services[i].Name
		}
	}
	return ""
}

// find returns the list that a path leads into, and the rest of the path.
func (p *Policy) find(path string) (list *policies.Policy, rest string, err error) {
	rest, inService := layerpath.CutList(path)
	if !inService {
		return &p.Client, rest, nil
	}
	names := p.Services.Names()
	i, inside := layerpath.CutName(names, rest)
	switch name, _, _ := strings.Cut(rest, "."); {
	case name == "":
		return nil, "", errors.New("name a service too, as in services.NAME.retry.max_retries")
	case len(names) == 0:
		return nil, "", fmt.Errorf("the policy gives no service any layers; add a list first, as in \"services.%s=[timeout: 1s]\"", name)
	case i < 0:
		return nil, "", fmt.Errorf("the policy gives no layers to a service named %q; %s", name, conf.Suggest(name, names))
	}
	return &p.Services[i].Value, inside, nil
}

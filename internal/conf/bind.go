package conf

import (
	"encoding"
	"errors"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/drover/drover/internal/slicex"
	"github.com/drover/drover/internal/units"
)

// Binder is a type that has a form of its own, such as a shorthand.
type Binder interface{ Bind(node *Node) error }

// Defaulter is a struct whose defaults are not its zero value.
type Defaulter interface{ SetDefaults() }

// Validator is a type with rules beyond its fields' types. Its errors come from [Problem].
type Validator interface{ Validate() error }

// Chooser is a string type with a fixed set of values.
type Chooser interface{ Choices() []string }

// Choose checks that a value built in Go is one of its type's choices.
func Choose[T interface {
	~string
	Chooser
}](key string, value T) error {
	if slices.Contains(value.Choices(), string(value)) {
		return nil
	}
	return Problem(key, "unknown choice; %s", Suggest(string(value), value.Choices()))
}

// Bind fills the value that target points to, then validates it. Struct fields
// are known by their json tags, and required:"true" makes one compulsory. Unknown keys are errors, except that keys
// starting with "x-" may hold anchors.
func Bind(node *Node, target any) error {
	if defaulter, ok := target.(Defaulter); ok {
		defaulter.SetDefaults()
	}
	var err error
	if binder, ok := target.(Binder); ok {
		err = binder.Bind(node)
	} else if read := readers[reflect.TypeOf(target)]; read != nil {
		err = read(target, node)
	} else {
		err = BindPlain(node, target)
	}
	if validator, ok := target.(Validator); ok && err == nil {
		err = validator.Validate()
	}
	return node.Locate(err)
}

// BindPlain is [Bind] without the target's own defaults, form and validation.
// A Binder calls it for its long form.
func BindPlain(node *Node, target any) error {
	value := reflect.ValueOf(target).Elem()
	if _, isText := target.(encoding.TextUnmarshaler); isText {
		return node.Locate(bindScalar(node, value))
	}
	switch value.Kind() {
	case reflect.Pointer:
		value.Set(reflect.New(value.Type().Elem()))
		return Bind(node, value.Interface())
	case reflect.Struct:
		return bindStruct(node, value)
	case reflect.Slice:
		return bindSlice(node, value)
	default:
		return node.Locate(bindScalar(node, value))
	}
}

// Keys lists the keys of a struct type, in the order of its fields.
func Keys(structType reflect.Type) []string {
	return slicex.Map(fieldsOf(structType), func(f field) string { return f.key })
}

// field is a struct's field that a file can set.
type field struct {
	reflect.StructField
	key string
}

var knownFields sync.Map // a []field for each struct type

func fieldsOf(structType reflect.Type) (fields []field) {
	if known, ok := knownFields.Load(structType); ok {
		return known.([]field)
	}
	for _, visible := range reflect.VisibleFields(structType) {
		if key, _, _ := strings.Cut(visible.Tag.Get("json"), ","); key != "" && key != "-" {
			fields = append(fields, field{visible, key})
		}
	}
	knownFields.Store(structType, fields)
	return fields
}

func bindStruct(node *Node, value reflect.Value) error {
	if node.Kind != Map && node.Kind != Null {
		return node.Errorf("expected keys and values, as in {key: value}; the keys here are %s", strings.Join(Keys(value.Type()), ", "))
	}
	fields := fieldsOf(value.Type())
	seen := make([]*Node, len(fields))
	for _, child := range node.Children {
		key := Fold(child.Key)
		i := slices.IndexFunc(fields, func(f field) bool { return f.key == key })
		switch {
		case i < 0 && (strings.HasPrefix(child.Key, "x-") || child.Key == "$schema"):
			continue
		case i < 0:
			return unknownKey(child, Keys(value.Type()))
		case seen[i] != nil:
			return child.Errorf("this key is already set on line %d; keep one of them", seen[i].Line)
		}
		seen[i] = child
		if err := Bind(child, value.FieldByIndex(fields[i].Index).Addr().Interface()); err != nil {
			return err
		}
	}
	for i, f := range fields {
		if seen[i] == nil && f.Tag.Get("required") == "true" {
			return node.Errorf("the key %q is missing; add it", f.key)
		}
	}
	return nil
}

// unknownKey knows two slips that YAML reads as a key with no value.
func unknownKey(node *Node, known []string) error {
	switch {
	case node.Kind == Null && strings.Contains(node.Key, ":"):
		return node.Errorf("%w; put a space after the colon", ErrUnknownKey)
	case node.Kind == Null && strings.IndexAny(node.Key, "0123456789") == 0:
		return node.Errorf("a comma split the value before this; write numbers like 1.5 or 1500")
	}
	return node.Errorf("%w; %s", ErrUnknownKey, Suggest(node.Key, known))
}

// bindSlice takes a lone value as a list of one.
func bindSlice(node *Node, value reflect.Value) error {
	items := node.Children
	if node.Kind == Scalar || node.Kind == Map {
		items = []*Node{node}
	}
	value.Set(reflect.MakeSlice(value.Type(), len(items), len(items)))
	for i, item := range items {
		if item.Kind == Null {
			return item.Errorf("an item of this list is empty; fill it in or remove it")
		}
		if err := Bind(item, value.Index(i).Addr().Interface()); err != nil {
			return err
		}
	}
	return nil
}

func bindScalar(node *Node, value reflect.Value) error {
	if node.Kind == Null {
		return errors.New("has no value; give one or remove the key")
	}
	if node.Kind != Scalar {
		return errors.New("expected a single value, not a list or a map")
	}
	switch target := value.Addr().Interface().(type) {
	case encoding.TextUnmarshaler:
		return target.UnmarshalText([]byte(node.Text))
	case Chooser:
		i := slices.IndexFunc(target.Choices(), func(choice string) bool { return Fold(choice) == Fold(node.Text) })
		if i < 0 {
			return errors.New("unknown choice; " + Suggest(node.Text, target.Choices()))
		}
		value.SetString(target.Choices()[i])
		return nil
	}
	switch {
	case value.Kind() == reflect.String:
		value.SetString(node.Text)
	case value.Kind() == reflect.Bool:
		boolean, known := ParseBool(node.Text)
		if !known {
			return errors.New("write true or false")
		}
		value.SetBool(boolean)
	case value.CanFloat():
		n, err := units.ParseNumber(node.Text)
		value.SetFloat(n)
		return err
	case value.CanUint():
		n, err := strconv.ParseUint(node.Text, 10, value.Type().Bits())
		if err != nil {
			return errors.New("write a whole number, 0 or more")
		}
		value.SetUint(n)
	case value.CanInt():
		n, err := ParseWhole(node.Text)
		if err == nil && value.OverflowInt(n) {
			err = errors.New("too large; write a smaller number")
		}
		value.SetInt(n)
		return err
	default:
		return errors.New("a " + value.Type().String() + " cannot be set from a file")
	}
	return nil
}

var booleans = map[string]bool{"true": true, "yes": true, "on": true, "false": false, "no": false, "off": false}

// ParseBool reads true or false, in any of YAML's spellings.
func ParseBool(text string) (value, ok bool) {
	value, ok = booleans[Fold(text)]
	return value, ok
}

// ParseWhole reads a whole number.
func ParseWhole(text string) (int64, error) {
	n, err := units.ParseNumber(text)
	switch {
	case err != nil && strings.Contains(text, ","):
		return 0, err
	case err != nil || n != math.Trunc(n):
		return 0, errors.New("write a whole number, such as 3")
	case math.Abs(n) > 1<<53:
		return 0, errors.New("too large; write a smaller number")
	}
	return int64(n), nil
}

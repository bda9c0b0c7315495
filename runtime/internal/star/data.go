package star

import (
	"fmt"
	"maps"
	"slices"

	"go.starlark.net/starlark"
	"go.starlark.net/starlarkstruct"

	"github.com/kpssh/karpenter-provider-ssh/runtime/internal/document"
)

// toData returns a value as the plain data of package document.
func toData(v starlark.Value) (any, error) { return toDataBelow(v, 0) }

func toDataBelow(v starlark.Value, depth int) (any, error) {
	if depth > document.MaxDepth {
		return nil, document.ErrTooDeep
	}
	below := func(v starlark.Value) (any, error) { return toDataBelow(v, depth+1) }
	switch v := v.(type) {
	case starlark.NoneType:
		return nil, nil
	case starlark.Bool:
		return bool(v), nil
	case starlark.String:
		return string(v), nil
	case starlark.Float:
		return float64(v), nil
	case starlark.Int:
		var n int64
		err := starlark.AsInt(v, &n)
		return n, err
	case *starlark.Dict:
		var dict map[string]any
		err := dictOf(&dict, below).Unpack(v)
		return dict, err
	case *starlarkstruct.Struct:
		fields := starlark.NewDict(0)
		for _, name := range v.AttrNames() {
			field, _ := v.Attr(name)                        // the name is its own
			_ = fields.SetKey(starlark.String(name), field) // a string is hashable
		}
		return toDataBelow(fields, depth)
	}
	var items list
	if items.Unpack(v) != nil {
		return nil, fmt.Errorf("a %s is not data", v.Type())
	}
	data := make([]any, len(items))
	for i, item := range items {
		var err error
		if data[i], err = below(item); err != nil {
			return nil, err
		}
	}
	return data, nil
}

// fromData returns plain data as a new value that the profile may change.
func fromData(data any) starlark.Value {
	switch data := data.(type) {
	case bool:
		return starlark.Bool(data)
	case string:
		return starlark.String(data)
	case int:
		return starlark.MakeInt(data)
	case int64:
		return starlark.MakeInt64(data)
	case float64:
		return starlark.Float(data)
	case []any:
		return fromList(data)
	case []string:
		return fromList(data)
	case map[string]any:
		return fromDict(data)
	case map[string]string:
		return fromDict(data)
	}
	return starlark.None
}

func fromList[T any](items []T) *starlark.List {
	values := make([]starlark.Value, len(items))
	for i, item := range items {
		values[i] = fromData(item)
	}
	return starlark.NewList(values)
}

func fromDict[T any](items map[string]T) *starlark.Dict {
	dict := starlark.NewDict(len(items))
	for _, key := range slices.Sorted(maps.Keys(items)) {
		_ = dict.SetKey(starlark.String(key), fromData(items[key])) // a string is hashable
	}
	return dict
}

package reference

import (
	"cmp"
	"encoding"
	"reflect"
	"slices"
	"strings"
)

// StoredFields lists the path and kind of each value in a record's JSON. No
// fixture has every optional one, and one that was renamed would be dropped in silence.
func StoredFields(name string, record reflect.Type) []string {
	return storedFields(name+": $", record, nil)
}

func storedFields(path string, t reflect.Type, within []reflect.Type) (entries []string) {
	switch {
	case t.Kind() == reflect.Pointer:
		return storedFields(path, t.Elem(), within)
	case reflect.PointerTo(t).Implements(reflect.TypeFor[encoding.TextUnmarshaler]()):
		return []string{path + " text"}
	case slices.Contains(within, t):
		return []string{path + " nested"}
	case t.Kind() == reflect.Slice || t.Kind() == reflect.Map:
		return storedFields(path+"["+t.Kind().String()+"]", t.Elem(), within)
	case t.Kind() != reflect.Struct:
		return []string{path + " " + t.Kind().String()}
	}
	for field := range t.Fields() {
		switch key, _, _ := strings.Cut(field.Tag.Get("json"), ","); {
		case field.Anonymous && key == "":
			entries = append(entries, storedFields(path, field.Type, append(within, t))...)
		case field.IsExported() && key != "-":
			entries = append(entries, storedFields(path+"."+cmp.Or(key, field.Name), field.Type, append(within, t))...)
		}
	}
	return entries
}

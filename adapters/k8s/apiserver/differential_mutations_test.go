package apiserver

import (
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strings"
	"time"
)

// mutation is a subject with one field changed.
type mutation struct {
	// name is the field's path and what has happened to it, such as "spec.region emptied".
	name     string
	manifest document
}

// variant is another value for a field.
type variant struct {
	how   string
	value any
}

// freeMaps are the fields whose keys users choose.
var freeMaps = []string{
	"annotations", "capabilities", "featureGates", "labels", "matchLabels", "maxAllowed", "metrics",
	"minAllowed", "nodeSelector", "options", "resources", "runtimeConfig", "sysctls",
}

// mutationsOf returns the subject itself, and then each of its mutations.
func mutationsOf(subject document) []mutation {
	all := []mutation{{name: unchanged, manifest: subject}}
	var visit func(path string, value any, with func(any) document)
	visit = func(path string, value any, with func(any) document) {
		for _, v := range variantsOf(path, value) {
			all = append(all, mutation{name: path + " " + v.how, manifest: with(v.value)})
		}
		switch value := value.(type) {
		case document:
			for _, key := range slices.Sorted(maps.Keys(value)) {
				at := strings.TrimPrefix(path+"."+key, ".")
				if slices.Contains([]string{"apiVersion", "kind", "metadata.namespace"}, at) {
					continue // These say where the request goes.
				}
				if at != "metadata" {
					all = append(all, mutation{name: at + " removed", manifest: with(withoutKey(value, key))})
				}
				visit(at, value[key], func(v any) document { return with(withKey(value, key, v)) })
			}
		case []any:
			for i, item := range value {
				at := fmt.Sprintf("%s[%d]", path, i)
				all = append(all,
					mutation{name: at + " removed", manifest: with(slices.Concat(value[:i], value[i+1:]))},
					mutation{name: at + " duplicated", manifest: with(slices.Concat(value, []any{item}))})
				visit(at, item, func(v any) document { return with(slices.Concat(value[:i], []any{v}, value[i+1:])) })
			}
		}
	}
	visit("", subject, func(v any) document { return v.(document) })
	return all
}

func variantsOf(path string, value any) []variant {
	switch value := value.(type) {
	case bool:
		return []variant{{"flipped", !value}}
	case float64:
		return []variant{{"emptied", 0.0}, {"negative", -1.0}, {"huge", float64(math.MaxInt32)}}
	case string:
		return variantsOfText(value)
	case []any:
		return []variant{{"emptied", []any{}}}
	case document:
		if path == "" || path == "metadata" {
			return nil
		}
		variants := []variant{{"emptied", document{}}}
		if slices.Contains(freeMaps, path[strings.LastIndexByte(path, '.')+1:]) {
			first := value[slices.Min(slices.Collect(maps.Keys(value)))]
			variants = append(variants,
				variant{"nonsense", withKey(value, nonsense, first)},
				variant{"unknown", withKey(value, unknown, first)})
		}
		return variants
	}
	return nil
}

const (
	// nonsense fits no format, and unknown is a well-formed name that nothing has.
	nonsense = "No such thing!"
	unknown  = "other"
)

var (
	amount     = regexp.MustCompile(`^\d+([mk%]|[MG]i)?$`)
	versionish = regexp.MustCompile(`^\d+\.\d+(\.\d+)?$`)
	cidr       = regexp.MustCompile(`^[\d.]+/\d+$`)
	timestamp  = regexp.MustCompile(`^\d{4}-\d\d-\d\dT`)
)

func variantsOfText(text string) []variant {
	variants := []variant{{"emptied", ""}, {"nonsense", nonsense}}
	_, notDuration := time.ParseDuration(text)
	switch {
	case amount.MatchString(text):
		unit := strings.TrimLeft(text, "0123456789")
		return append(variants, variant{"zero", "0" + unit}, variant{"negative", "-1" + unit},
			variant{"huge", "999999" + unit})
	case notDuration == nil:
		return append(variants, variant{"zero", "0s"}, variant{"negative", "-1s"}, variant{"huge", "99999h0m0s"})
	case versionish.MatchString(text):
		return append(variants, variant{"zero", "0.0.0"}, variant{"huge", "99.99.99"})
	case cidr.MatchString(text):
		return append(variants, variant{"tiny", "172.16.0.0/31"}, variant{"huge", "0.0.0.0/0"},
			variant{"unknown", "172.16.0.0/12"}, variant{"IPv6", "2001:db8::/112"})
	case timestamp.MatchString(text):
		return append(variants, variant{"past", "2020-01-01T00:00:00Z"})
	}
	return append(variants, variant{"unknown", unknown}, variant{"huge", strings.Repeat("a", 300)})
}

func withKey(d document, key string, value any) document {
	d = maps.Clone(d)
	d[key] = value
	return d
}

func withoutKey(d document, key string) document {
	d = maps.Clone(d)
	delete(d, key)
	return d
}

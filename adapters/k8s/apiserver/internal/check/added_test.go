package check

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

func TestOnlyTheErrorsThatAnEditAddsCount(t *testing.T) {
	errorsOf := func(zones ...string) field.ErrorList {
		return Each(zones, field.NewPath("zones"), func(zone string, at *field.Path) field.ErrorList {
			return OneOf(zone, at, "good")
		})
	}
	stored := errorsOf("good", "bad")
	for name, c := range map[string]struct {
		zones []string
		want  []string
	}{
		"the bad value stays":            {zones: []string{"good", "bad", "good"}},
		"it moves":                       {zones: []string{"bad"}},
		"it becomes another bad value":   {zones: []string{"good", "worse"}, want: []string{"zones[1]"}},
		"a copy of it is put before it":  {zones: []string{"bad", "bad"}, want: []string{"zones[0]"}},
		"another bad value is put first": {zones: []string{"worse", "good", "bad"}, want: []string{"zones[0]"}},
	} {
		var got []string
		for _, e := range Added(errorsOf(c.zones...), stored) {
			got = append(got, e.Field)
		}
		assert.Equal(t, c.want, got, name)
	}
}

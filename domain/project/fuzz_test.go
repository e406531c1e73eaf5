package project

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/espalier-project/espalier/domain/object"
)

func FuzzSubject(f *testing.F) {
	f.Add("system:serviceaccount:garden-dev:robot", "system:serviceaccount:garden-dev:robot:")
	f.Fuzz(func(t *testing.T, caller, member string) {
		matches := Caller{Name: caller}.Is(Subject{Kind: User, Name: member})
		assert.Equal(t, caller == member, matches, "a caller matches only the member of the same name")
	})
}

func FuzzSizing(f *testing.F) {
	f.Add("1", int64(10), int64(3))
	f.Fuzz(func(t *testing.T, recorded string, limit, shoots int64) {
		s := Sizing{
			Quota:       object.Meta{UID: "uid"},
			InProject:   true,
			Annotations: map[string]string{shares[1].annotation: recorded},
			Limits:      map[string]int64{shares[1].limit: limit, shootLimit: shoots},
		}
		for _, change := range Size(s).Changes {
			for _, raised := range change.(Resize).Limits {
				assert.Greater(t, raised, limit)
			}
			s.Annotations = change.(Resize).Annotations
			assert.Empty(t, Size(s).Changes, "it is raised once")
		}
	})
}

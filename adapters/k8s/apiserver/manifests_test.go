package apiserver

import (
	"slices"
	"testing"
)

func TestTheExamplesAreAccepted(t *testing.T) {
	const seedOfUp = `{kind: Seed, metadata: {name: local}, spec: {provider: {type: local, region: local}}}`
	for _, example := range []string{"quickstart", "cloud", "seeds"} {
		t.Run(example, func(t *testing.T) {
			g := emptyGarden(t)
			g.add(seedOfUp)
			profile := documentsIn(t, "../../../examples/cloudprofile.yaml")
			for _, o := range slices.Concat(profile, documentsIn(t, "../../../examples/"+example+".yaml")) {
				if o["kind"] != "Namespace" {
					g.add(toJSON(t, o))
				}
			}
		})
	}
}

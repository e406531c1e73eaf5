package apiserver

import "github.com/gardener/gardener/pkg/apis/core"

var exposureClasses = row[*core.ExposureClass]{
	plural: "exposureclasses", shortNames: []string{"expclass", "expcls"}, versions: inCore,
	about: "An ExposureClass names a way to expose a Shoot's API server.",
	columns: []column[*core.ExposureClass]{
		{name: "Handler", cell: func(c *core.ExposureClass) string { return c.Handler }},
	},
}

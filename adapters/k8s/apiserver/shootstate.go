package apiserver

import "github.com/gardener/gardener/pkg/apis/core"

var shootStates = row[*core.ShootState]{
	plural: "shootstates", versions: inCore, namespaced: true,
	about: "A ShootState holds what it takes to rebuild a Shoot's control plane on another Seed. " +
		"Espalier only stores it.",
}

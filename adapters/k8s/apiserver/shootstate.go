package apiserver

import "github.com/gardener/gardener/pkg/apis/core"

var shootStates = row[*core.ShootState]{
	plural: "shootstates", versions: inCore, namespaced: true,
	about: "A ShootState holds what a Shoot's extensions need in order to go on with it on another Seed.",
}

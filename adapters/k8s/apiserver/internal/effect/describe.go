package effect

// Unused describes every field that no table lists, whether it is in a spec or in a status.
const Unused = "Espalier does not use this field, so it has no effect."

// Describe returns what `kubectl explain` says of a field of one of Gardener's types, such as "region" of "ShootSpec".
func Describe(typeName, field string) string {
	e, found := listed()[typeName][field]
	switch {
	case !found:
		return Unused
	case e.Warning != "":
		return e.About + " Setting it gives a warning: " + e.Warning + "."
	}
	return e.About
}

# The requests to which Espalier is meant to answer otherwise than Gardener.
[]

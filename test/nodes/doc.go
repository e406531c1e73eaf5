// Package nodes runs Shoots with real nodes, in a network without a route out. It is the suite "nodes"; see package
// suite.
package nodes

// Package nodetest is what tests with real nodes share: a network without a route out, and an image. It needs Linux.
package nodetest

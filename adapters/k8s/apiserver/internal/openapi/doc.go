// Package openapi holds the generated OpenAPI definitions of the garden's kinds.
package openapi

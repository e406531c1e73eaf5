// Package digest hashes values into a text that is short enough for a label, and that changes when they do.
package digest

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"

	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
)

// Of returns 16 hex digits for API values. Embedded JSON counts by its content, not its layout.
func Of(values ...any) string {
	text, err := json.Marshal(values)
	utilruntime.Must(err)
	var content any
	utilruntime.Must(json.Unmarshal(text, &content))
	text, err = json.Marshal(content)
	utilruntime.Must(err)
	sum := sha256.Sum256(text)
	return hex.EncodeToString(sum[:8])
}

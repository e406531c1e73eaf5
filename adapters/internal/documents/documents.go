// Package documents reads the files that users write.
package documents

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/yaml"
)

// A wrong path may lead to a disk image, or to a device that never ends.
const maxBytes = 32 << 20

// Each calls use with the JSON of each YAML or JSON document. Like kubectl, it
// takes text with or without a byte-order mark, and skips empty documents.
func Each(r io.Reader, use func(document []byte) error) error {
	limited := &io.LimitedReader{R: r, N: maxBytes + 1}
	text, err := io.ReadAll(transform.NewReader(limited, unicode.BOMOverride(unicode.UTF8.NewDecoder())))
	if err != nil {
		return err
	}
	if limited.N == 0 {
		return fmt.Errorf("it has more than %d MiB", maxBytes>>20)
	}
	// YAML counts a lone CR as a line break, but the decoder splits documents only at LF.
	lines := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(text))
	if err := checkAliases(lines); err != nil {
		return err
	}
	decoder := yaml.NewYAMLOrJSONDecoder(strings.NewReader(lines), bufio.MaxScanTokenSize)
	for number := 1; ; number++ {
		var document runtime.RawExtension
		err := decoder.Decode(&document)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err == nil && len(document.Raw) > 0 {
			err = use(document.Raw)
		}
		if err != nil {
			return fmt.Errorf("document %d: %w", number, err)
		}
	}
}

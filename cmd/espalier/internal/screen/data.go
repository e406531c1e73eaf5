package screen

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"unicode"

	"sigs.k8s.io/yaml"
)

// Format is the value of --output. The zero value is text for people.
type Format string

// The formats for programs.
const (
	JSON Format = "json"
	YAML Format = "yaml"
)

func (f *Format) String() string { return string(*f) }

// Type implements pflag.Value.
func (*Format) Type() string { return "FORMAT" }

// Set implements pflag.Value.
func (f *Format) Set(text string) error {
	*f = Format(text)
	if *f != JSON && *f != YAML {
		return errors.New("it is not json or yaml")
	}
	return nil
}

// Data prints one document. Both formats let some invisible characters through, so those become spaces.
func Data[T any](out io.Writer, f Format, report T) error {
	text, err := json.MarshalIndent(report, "", "  ")
	text = append(bytes.Map(func(r rune) rune {
		if unicode.IsGraphic(r) || r == '\n' {
			return r
		}
		return ' '
	}, text), '\n')
	if err == nil && f == YAML {
		text, err = yaml.JSONToYAML(text)
		text = append([]byte("---\n"), text...)
	}
	if err == nil {
		_, err = out.Write(text)
	}
	return err
}

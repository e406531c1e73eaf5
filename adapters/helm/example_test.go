package helm_test

import (
	"context"
	"errors"
	"fmt"

	"github.com/espalier-project/espalier/adapters/helm"
	"github.com/espalier-project/espalier/domain/installation"
)

func ExampleNew() {
	chart := installation.Chart{Archive: []byte("no archive"), Release: "provider"}
	_, err := helm.New("example").Render(context.Background(), chart)
	if invalid, ok := errors.AsType[*installation.InvalidError](err); ok {
		fmt.Println(invalid.Reason)
	}
	// Output: ChartCannotBeRendered
}

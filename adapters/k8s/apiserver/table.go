package apiserver

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/gardener/gardener/pkg/apis/core"
	"k8s.io/apimachinery/pkg/api/meta"
	metatable "k8s.io/apimachinery/pkg/api/meta/table"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// ConvertToTable renders one object or a list for `kubectl get`.
func (k kind) ConvertToTable(_ context.Context, o, options runtime.Object) (*metav1.Table, error) {
	table := &metav1.Table{}
	if list, err := meta.ListAccessor(o); err == nil {
		table.ResourceVersion = list.GetResourceVersion()
		table.Continue = list.GetContinue()
		table.RemainingItemCount = list.GetRemainingItemCount()
	} else if one, ok := o.(apiObject); ok {
		table.ResourceVersion = one.GetResourceVersion()
	}
	tableOptions, _ := options.(*metav1.TableOptions)
	if !value(tableOptions).NoHeaders {
		table.ColumnDefinitions = k.headers()
	}
	cellsOf := func(item runtime.Object, _ metav1.Object, name, age string) ([]any, error) {
		cells := []any{name}
		for _, c := range k.columns {
			cells = append(cells, cmp.Or(c.cell(item.(apiObject)), "<none>"))
		}
		return append(cells, age), nil
	}
	var err error
	table.Rows, err = metatable.MetaToTableRow(o, cellsOf)
	return table, err
}

func (k kind) headers() []metav1.TableColumnDefinition {
	headers := []metav1.TableColumnDefinition{{Name: "Name", Type: "string", Format: "name"}}
	for _, c := range k.columns {
		header := metav1.TableColumnDefinition{Name: c.name, Type: "string"}
		if c.wide {
			header.Priority = 1
		}
		headers = append(headers, header)
	}
	return append(headers, metav1.TableColumnDefinition{Name: "Age", Type: "string"})
}

func operationCell(op *core.LastOperation) string {
	if op == nil {
		return ""
	}
	return fmt.Sprintf("%s %s (%d%%)", op.Type, op.State, op.Progress)
}

func conditionCell(conditions []core.Condition, t core.ConditionType) string {
	for _, c := range conditions {
		if c.Type == t {
			return string(c.Status)
		}
	}
	return ""
}

func listCell[T any](items []T, text func(T) string) string {
	return strings.Join(convert(items, text), ",")
}

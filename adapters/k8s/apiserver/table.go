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
		table.ResourceVersion, table.Continue, table.RemainingItemCount = list.GetResourceVersion(), list.GetContinue(), list.GetRemainingItemCount()
	} else if one, ok := o.(apiObject); ok {
		table.ResourceVersion = one.GetResourceVersion()
	}
	if wishes, ok := options.(*metav1.TableOptions); !ok || wishes == nil || !wishes.NoHeaders {
		table.ColumnDefinitions = k.headers()
	}
	var err error
	table.Rows, err = metatable.MetaToTableRow(o, func(item runtime.Object, _ metav1.Object, name, age string) ([]any, error) {
		cells := []any{name}
		for _, c := range k.columns {
			cells = append(cells, cmp.Or(c.cell(item.(apiObject)), "<none>"))
		}
		return append(cells, age), nil
	})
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

func convert[From, To any](items []From, to func(From) To) []To {
	var converted []To
	for _, item := range items {
		converted = append(converted, to(item))
	}
	return converted
}

func hibernationCell(s *core.Shoot) string {
	switch wanted, is := hibernating(s), s.Status.IsHibernated; {
	case wanted && is:
		return "Hibernated"
	case wanted:
		return "Hibernating"
	case is:
		return "Waking Up"
	}
	return "Awake"
}

package convert

import (
	"strings"

	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/espalier-project/espalier/domain/object"
)

// Conditions returns the domain's form of an object's conditions.
func Conditions(conditions []gardenv1beta1.Condition) []object.Condition {
	return Each(conditions, func(c gardenv1beta1.Condition) object.Condition {
		return object.Condition{
			Type:         object.ConditionType(c.Type),
			Status:       object.ConditionStatus(c.Status),
			Reason:       object.Reason(c.Reason),
			Message:      c.Message,
			Transitioned: c.LastTransitionTime.UTC(),
			Updated:      c.LastUpdateTime.UTC(),
			Code:         strings.Join(Strings[string](c.Codes), ","),
		}
	})
}

// Condition returns the one of the given type.
func Condition(conditions []gardenv1beta1.Condition, t object.ConditionType) object.Condition {
	return object.Find(Conditions(conditions), t)
}

// APIConditions is the inverse of Conditions.
func APIConditions(conditions ...object.Condition) []gardenv1beta1.Condition {
	return Each(conditions, func(c object.Condition) gardenv1beta1.Condition {
		condition := gardenv1beta1.Condition{
			Type:               gardenv1beta1.ConditionType(c.Type),
			Status:             gardenv1beta1.ConditionStatus(c.Status),
			Reason:             string(c.Reason),
			Message:            c.Message,
			LastTransitionTime: metav1.NewTime(c.Transitioned),
			LastUpdateTime:     metav1.NewTime(c.Updated),
		}
		if c.Code != "" {
			condition.Codes = Strings[gardenv1beta1.ErrorCode](strings.Split(c.Code, ","))
		}
		return condition
	})
}

// Operator returns the process that a status names as its last writer.
func Operator(g gardenv1beta1.Gardener) object.Operator {
	return object.Operator{ID: g.ID, Name: g.Name, Version: g.Version}
}

// APIOperator is the inverse of Operator.
func APIOperator(o object.Operator) gardenv1beta1.Gardener {
	return gardenv1beta1.Gardener{ID: o.ID, Name: o.Name, Version: o.Version}
}

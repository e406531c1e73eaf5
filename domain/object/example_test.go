package object_test

import (
	"fmt"
	"time"

	"github.com/espalier-project/espalier/domain/object"
)

func ExampleCondition_Become() {
	const ready object.ConditionType = "Ready"
	monday := time.Date(2030, time.January, 7, 0, 0, 0, 0, time.UTC)
	stored, _ := object.Condition{}.Become(ready.Is(object.False, "Starting", "It is starting."), monday)

	next, changed := stored.Become(ready.Is(object.False, "Starting", "It is still starting."), monday.AddDate(0, 0, 1))
	fmt.Println(changed, next.Transitioned.Weekday(), next.Updated.Weekday())
	// Output: true Monday Tuesday
}

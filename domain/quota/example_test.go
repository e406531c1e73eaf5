package quota_test

import (
	"fmt"
	"time"

	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/quota"
)

func ExampleDeletionDate() {
	now := time.Date(2030, time.June, 1, 0, 0, 0, 0, time.UTC)
	yearOld := quota.Facts{
		Shoot:  object.Meta{UID: "1", Created: now.AddDate(-1, 0, 0)},
		Quotas: []quota.Quota{{LifetimeDays: 14}},
	}

	fmt.Println(quota.DeletionDate(yearOld, now).Format(time.DateOnly))
	// Output: 2030-06-15
}

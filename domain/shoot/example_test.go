package shoot_test

import (
	"fmt"
	"time"

	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/seed"
	"github.com/espalier-project/espalier/domain/shoot"
)

func ExampleSchedule() {
	demo := shoot.Shoot{Meta: object.Meta{UID: "1"}, Provider: "aws", Region: "eu-west-1"}
	far := seed.Seed{Meta: object.Meta{Key: object.Key{Name: "far"}, UID: "2"}, Provider: "aws", Region: "us-east-1"}
	d := shoot.Schedule(shoot.Placement{Shoot: demo, Candidates: []shoot.Candidate{{Seed: far}}}, time.Now())
	fmt.Println(d.Verdict.Message)
	// Output: No Seed fits this Shoot of provider "aws" in region "eu-west-1". Seed "far": its region is "us-east-1".
}

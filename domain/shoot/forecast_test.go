package shoot_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/shoot"
)

// BenchmarkForecast is what `status` spends on a Shoot with three pools, whose profile has 50 dates of expiry.
func BenchmarkForecast(b *testing.B) {
	now := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	offers := func(count int, name func(int) string) (all shoot.Offers) {
		for i := range count {
			end := shoot.Stage{Class: shoot.Expired, From: now.AddDate(0, 0, 10+i*count)}
			all = append(all, shoot.Offer{Version: name(i), Stages: []shoot.Stage{{Class: shoot.Supported}, end}})
		}
		return all
	}
	image := shoot.Image{Offers: offers(20, func(i int) string { return fmt.Sprintf("1.%d.0", i) })}
	f := shoot.MaintenanceFacts{
		Shoot:      shoot.Shoot{Meta: object.Meta{UID: "a"}, KubernetesVersion: "1.34.0"},
		Kubernetes: offers(30, func(i int) string { return fmt.Sprintf("1.%d.%d", 34+i/10, i%10) }),
		Images:     map[string]shoot.Image{"a": image, "b": image, "c": image},
	}
	f.Shoot.Maintenance = shoot.Maintenance{Window: shoot.Window{Length: time.Hour}, AutoUpdateImages: true}
	for pool := range f.Images {
		f.Shoot.Pools = append(f.Shoot.Pools, shoot.Pool{Name: pool, OperatingSystem: "tux", ImageVersion: "1.0.0"})
	}
	for b.Loop() {
		shoot.Forecast(f, now)
	}
}

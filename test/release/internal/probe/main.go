// Command probe lists the controllers, configuration keys or metrics of the Espalier that it is built with.
// It is built with each release too, so it may use only what the first one exported.
package main

import (
	"fmt"
	"log"
	"os"

	"github.com/espalier-project/espalier/app"
)

func main() {
	lists := map[string]func() ([]string, error){
		"controllers": controllerNames,
		"keys":        configurationKeys,
		"metrics":     metricsAndLabels,
	}
	if len(os.Args) != 2 || lists[os.Args[1]] == nil {
		log.Fatal("usage: probe controllers|keys|metrics")
	}
	items, err := lists[os.Args[1]]()
	if err != nil {
		log.Fatal(err)
	}
	for _, item := range items {
		fmt.Println(item)
	}
}

func controllerNames() ([]string, error) {
	var names []string
	for _, controller := range app.AllControllers() {
		names = append(names, string(controller))
	}
	return names, nil
}

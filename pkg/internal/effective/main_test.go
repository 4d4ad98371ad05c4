package effective

import (
	"flag"
	"testing"
)

func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil { // A seed on the command line overrides it.
		panic(err)
	}
	m.Run()
}

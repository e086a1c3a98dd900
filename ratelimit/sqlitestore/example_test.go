package sqlitestore_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"time"

	"github.com/toolbailiff/bailiff/ratelimit"
	"github.com/toolbailiff/bailiff/ratelimit/sqlitestore"
)

func Example() {
	dir, err := os.MkdirTemp("", "state")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)

	// Each run of the program opens the file anew.
	for range 2 {
		store, err := sqlitestore.Open(filepath.Join(dir, "state.db"))
		if err != nil {
			log.Panic(err)
		}
		deploys := ratelimit.Limiter{Store: store, Max: ratelimit.Unit, Window: ratelimit.Sliding(time.Hour)}
		_, ok, err := deploys.Allow(context.Background(), time.Now(), "ci")
		fmt.Println(ok, err)
		store.Close()
	}
	// Output:
	// true <nil>
	// false <nil>
}

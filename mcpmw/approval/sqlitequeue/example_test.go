package sqlitequeue_test

import (
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/toolbailiff/bailiff/mcpmw/approval"
	"github.com/toolbailiff/bailiff/mcpmw/approval/sqlitequeue"
)

func Example() {
	dir, err := os.MkdirTemp("", "bailiff")
	if err != nil {
		log.Fatal(err)
	}
	requests, err := sqlitequeue.Open(filepath.Join(dir, "state.db"))
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)
	defer requests.Close()

	queue := approval.NewQueue(approval.WithStore(requests))
	fmt.Println(queue.Shared())
	// Output: true
}

package sqlitedb

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/toolbailiff/bailiff/internal/deadline"
)

// A transaction takes in no more writes once it has this many or has lasted this
// long, since its first write and other processes wait for it.
const maxBatch, maxBatchTime = 33, 10 * time.Millisecond

// A job is one caller's part of a transaction.
type job struct {
	body    func(*Tx) error
	undo    func(*Tx) error // may be nil
	err     error           // of body
	outcome chan error      // has no buffer, so that the caller either gets it or has left
	left    <-chan struct{}
}

// runBatch runs first and then the jobs that are waiting, in one transaction. It
// tells each caller the outcome, and undoes the jobs of those who have left.
func (db *DB) runBatch(ctx context.Context, begin string, first *job, waiting <-chan *job) {
	batch := []*job{first}
	err := db.transact(ctx, begin, func(tx *Tx) error {
		began := time.Now()
		err := first.body(tx)
		for err == nil && len(batch) < maxBatch && time.Since(began) < maxBatchTime {
			select {
			case j := <-waiting:
				batch = append(batch, j)
				err = tx.join(j)
			default:
				return nil
			}
		}
		return err
	})

	var undos []*job
	for _, j := range batch {
		select {
		case j.outcome <- cmp.Or(j.err, err):
		case <-j.left:
			if err == nil && j.err == nil && j.undo != nil {
				undos = append(undos, &job{body: j.undo})
			}
		}
	}
	if len(undos) > 0 {
		// There is nobody left to tell of a failure.
		_ = db.transact(context.Background(), beginWrite, func(tx *Tx) (err error) {
			for i := 0; i < len(undos) && err == nil; i++ {
				err = tx.join(undos[i])
			}
			return err
		})
	}
}

// transact runs body in a transaction, and returns a panic in it as an error.
func (db *DB) transact(ctx context.Context, begin string, body func(*Tx) error) error {
	_, err := deadline.Run(context.Background(), func() (bool, error) {
		return true, retryWhileLocked(ctx, func() error {
			if err := db.checkFiles(); err != nil {
				return err
			}
			return db.tx.run(begin, body)
		})
	})
	return err
}

// join runs a job's body, and undoes it alone if it fails. It fails itself only
// if the whole transaction is lost.
func (tx *Tx) join(j *job) error {
	if _, err := tx.Exec("SAVEPOINT job"); err != nil {
		return err
	}
	if j.err = j.body(tx); j.err != nil {
		if _, err := tx.Exec("ROLLBACK TO job"); err != nil {
			return errors.Join(j.err, err)
		}
	}
	_, err := tx.Exec("RELEASE job")
	return err
}

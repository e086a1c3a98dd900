//go:build !linux

package sqlitedb

import "io/fs"

func surelyNames(string, fs.FileInfo) bool { return false }

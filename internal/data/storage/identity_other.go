//go:build !linux

package storage

func identityOf(string) string { return "" }

package tabular

import (
	"bufio"
	"compress/gzip"
	"fmt"
	"io"
)

// Only a file of one thing repeated comes near this ratio, which is about half of the most that gzip can reach.
const (
	maxGzipRatio = 500
	// freeBytes may come of a file at any ratio.
	freeBytes = 64 << 20
)

var errGzipRatio = fmt.Errorf("unzips to over %d times its size, which is the limit; gunzip it first if it is meant to", maxGzipRatio)

// counted tallies the bytes read through it.
type counted struct {
	io.Reader
	bytes int64
}

func (c *counted) Read(p []byte) (int, error) {
	n, err := c.Reader.Read(p)
	c.bytes += int64(n)
	return n, err
}

// unzipper fails as soon as a small file has grown out of all proportion.
type unzipper struct{ in, out counted }

func gunzip(file io.Reader) (io.Reader, error) {
	u := &unzipper{in: counted{Reader: file}}
	content, err := gzip.NewReader(bufio.NewReaderSize(&u.in, bufferBytes))
	u.out.Reader = content
	return u, err
}

func (u *unzipper) Read(p []byte) (int, error) {
	if u.out.bytes > max(freeBytes, maxGzipRatio*u.in.bytes) {
		return 0, errGzipRatio
	}
	return u.out.Read(p)
}

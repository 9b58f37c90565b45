// Package random gives each source of chance a stream of its own, so that
// adding one leaves the draws of all the others unchanged.
package random

import (
	"crypto/sha256"
	"encoding/binary"
	"io"
	"math/rand/v2"
)

// Stream returns the generator for one purpose and subject, such as "arrivals" and a team.
func Stream(seed uint64, purpose, subject string) *rand.Rand {
	hash := sha256.New()
	_, _ = hash.Write(binary.LittleEndian.AppendUint64(nil, seed)) // A hash never fails to write.
	_, _ = io.WriteString(hash, purpose+"\x00"+subject)
	digest := hash.Sum(nil)
	return rand.New(rand.NewPCG(binary.LittleEndian.Uint64(digest), binary.LittleEndian.Uint64(digest[8:])))
}

package objects

import (
	"bufio"
	"bytes"
	"crypto/sha1"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"runtime/debug"

	"github.com/go-git/go-git/v5/plumbing/cache"
	"github.com/go-git/go-git/v5/plumbing/format/idxfile"
	"github.com/go-git/go-git/v5/plumbing/format/packfile"
)

const parserCacheSize = 8 << 20

// movePack indexes a pack and moves it into a Git folder. It does what
// go-git's PackfileWriter does, in less memory and without holding up readers.
func movePack(pack *os.File, gitDir string) error {
	defer debug.FreeOSMemory()
	var indexer idxfile.Writer
	parser, err := packfile.NewParser(packfile.NewScanner(pack), &indexer)
	if err != nil {
		return err
	}
	cacheOf(parser).MaxSize = parserCacheSize
	checksum, err := parser.Parse()
	if err != nil {
		return fmt.Errorf("the pack is cut off or damaged: %w", err)
	}
	index, err := indexer.Index()
	if err != nil {
		return err
	}
	name := filepath.Join(gitDir, packDir, "pack-"+checksum.String())
	var encoded bytes.Buffer
	if _, err := idxfile.NewEncoder(&encoded).Encode(index); err != nil {
		return err
	}
	if err := os.WriteFile(name+".idx", encoded.Bytes(), 0o600); err != nil {
		return errors.Join(err, os.Remove(name+".idx"))
	}
	return os.Rename(pack.Name(), name+".pack")
}

// cacheOf reaches the parser's cache of 96 MiB, which a long history fills and for which go-git has no option.
func cacheOf(parser *packfile.Parser) *cache.BufferLRU {
	field := reflect.ValueOf(parser).Elem().FieldByName("cache")
	return reflect.NewAt(field.Type(), field.Addr().UnsafePointer()).Elem().Interface().(*cache.BufferLRU)
}

// matchesChecksum checks a pack or an index, each of which ends in the hash of the rest.
func matchesChecksum(path string, size int64) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer func() { _ = file.Close() }()
	content, sum := bufio.NewReader(file), sha1.New()
	if _, err := io.CopyN(sum, content, size-sha1.Size); err != nil {
		return false
	}
	stored, err := content.Peek(sha1.Size)
	return err == nil && bytes.Equal(stored, sum.Sum(nil))
}

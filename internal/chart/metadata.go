package chart

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"strings"

	chartv2 "helm.sh/helm/v4/pkg/chart/v2"
	"sigs.k8s.io/yaml"

	"kedge/internal/failure"
	"kedge/internal/yamlfile"
)

const (
	chartFile = "Chart.yaml"
	// maxDescription bounds the files that are parsed here, outside a render worker.
	maxDescription = 1 << 20
)

// decode reads a file that describes a chart, as leniently as Helm and kustomize do.
func decode(file File, into any) error {
	if len(file.Data) > maxDescription {
		return failure.New(failure.Source, "the file is larger than the limit of %d MiB", maxDescription>>20).At(file.Origin, 0)
	}
	err := yaml.Unmarshal(file.Data, into)
	if err == nil {
		return nil
	}
	line, cause := yamlfile.Fault(err)
	return failure.New(failure.Source, "%s", cause).At(file.Origin, line)
}

func decodeMetadata(file File) (*chartv2.Metadata, error) {
	metadata := &chartv2.Metadata{APIVersion: chartv2.APIVersionV1}
	if err := decode(file, metadata); err != nil {
		return nil, err
	}
	if metadata.APIVersion != chartv2.APIVersionV1 && metadata.APIVersion != chartv2.APIVersionV2 {
		return nil, failure.New(failure.Source, "the chart's apiVersion is %q, and Helm installs v1 and v2", metadata.APIVersion).At(file.Origin, 0)
	}
	if err := metadata.Validate(); err != nil {
		return nil, failure.New(failure.Source, "%w", err).At(file.Origin, 0)
	}
	return metadata, nil
}

// fromArchive reads no more of an archive than its Chart.yaml. A render worker unpacks it.
func fromArchive(archive []byte) (*Package, error) {
	data, err := packedChartFile(archive)
	if err != nil {
		return nil, fmt.Errorf("not a chart archive: %w", err)
	}
	metadata, err := decodeMetadata(File{Data: bytes.TrimPrefix(data, byteOrderMark)})
	if err != nil {
		return nil, fmt.Errorf("the archive's %s: %w", chartFile, err)
	}
	return &Package{Name: metadata.Name, Version: metadata.Version, AppVersion: metadata.AppVersion, Digest: digestOf(archive), Archive: archive}, nil
}

func packedChartFile(archive []byte) ([]byte, error) {
	unzipped, err := gzip.NewReader(bytes.NewReader(archive))
	if err != nil {
		return nil, err
	}
	budget := &io.LimitedReader{R: unzipped, N: MaxSize}
	for entries := tar.NewReader(budget); ; {
		header, err := entries.Next()
		switch {
		case budget.N <= 0:
			return nil, fmt.Errorf("unpacked, it is larger than the limit of %d MiB", MaxSize>>20)
		case errors.Is(err, io.EOF):
			return nil, errors.New("it has no " + chartFile)
		case err != nil:
			return nil, err
		}
		if _, name, _ := strings.Cut(strings.ReplaceAll(header.Name, `\`, "/"), "/"); name == chartFile {
			return io.ReadAll(io.LimitReader(entries, maxDescription+1))
		}
	}
}

VERSION   ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo dev)
PREFIX    ?= $(HOME)/.local
PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64
IMAGE     ?= kedge:$(VERSION)
RELEASES  ?= 200

export CGO_ENABLED := 0
LDFLAGS = -s -w -X kedge/internal/buildinfo.version=$(VERSION)
TESTBED = go run ./internal/testbed/cmd/testbed
SHA256SUM = $(if $(shell command -v sha256sum),sha256sum,shasum -a 256)

.PHONY: build test lint testbed demo bench soak generate install dist image clean help

build: ## Build ./kedge
	go build -ldflags '$(LDFLAGS)' -o kedge ./cmd/agent

# The end-to-end tests run a binary whose changes go test can't see, so no result is cached.
test: ## Run all tests, those against a real control plane included
	go test -count=1 -timeout 30m ./...

lint: ## Run go vet and golangci-lint
	go vet ./...
	linter=$$($(TESTBED) tool golangci-lint) && "$$linter" run

testbed: ## Keep a control plane running for tests and experiments
	@$(TESTBED) up

demo: build ## Show deployment, drift repair, promotion and rollback on a local control plane
	@go build -o bin/demo ./internal/testbed/cmd/demo && exec bin/demo

bench: build ## Time kedge, the API server's floor and helmfile at RELEASES releases
	@go build -o bin/bench ./internal/testbed/cmd/bench && exec bin/bench -releases $(RELEASES) $(BENCHFLAGS)

soak: ## Run the fault tests at full length
	KEDGE_SOAK=1 go test -count=1 -timeout 3h -v -run 'Fault|Soak' ./e2e

generate: ## Rewrite docs/commands.md from the commands' help
	go test ./internal/cli -run TestCommandReference -update

install: build ## Copy kedge to PREFIX/bin
	install -d '$(DESTDIR)$(PREFIX)/bin'
	install -m 755 kedge '$(DESTDIR)$(PREFIX)/bin/kedge'

dist: ## Write an archive for each of PLATFORMS, and their checksums, to dist/
	rm -rf dist
	set -e; for platform in $(PLATFORMS); do \
	  os=$${platform%/*} arch=$${platform#*/}; name=kedge_$(VERSION)_$${os}_$$arch; \
	  GOOS=$$os GOARCH=$$arch go build -trimpath -ldflags '$(LDFLAGS)' -o dist/$$name/kedge ./cmd/agent; \
	  cp LICENSE CHANGELOG.md dist/$$name; \
	  tar -czf dist/$$name.tar.gz -C dist/$$name kedge LICENSE CHANGELOG.md; \
	  rm -r dist/$$name; \
	done
	cd dist && $(SHA256SUM) *.tar.gz > checksums.txt

image: ## Build the container image IMAGE
	docker build --build-arg VERSION='$(VERSION)' --tag '$(IMAGE)' .

clean: ## Remove what was built
	rm -rf kedge bin dist

help: ## List these targets
	@awk -F ':.*## ' '/^[a-z]+:.*## / {printf "%-10s %s\n", $$1, $$2}' Makefile

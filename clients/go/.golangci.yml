version: "2"
linters:
  default: standard
  enable: [errorlint, revive]
formatters:
  enable: [gofmt]

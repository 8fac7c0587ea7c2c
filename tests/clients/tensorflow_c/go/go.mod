module client

go 1.19

require (
	github.com/wamuir/graft v0.10.0
	google.golang.org/protobuf v1.34.2 // indirect
)

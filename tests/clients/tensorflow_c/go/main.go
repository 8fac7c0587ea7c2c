// usage: client SAVED_MODEL INPUT SIZE...
// Prints the library's version, the result of a graph that it builds, and the model's result for the floats in INPUT.
package main

import (
	"encoding/json"
	"os"
	"strconv"
	"strings"

	tf "github.com/wamuir/graft/tensorflow"
	"github.com/wamuir/graft/tensorflow/op"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func run(session *tf.Session, x tf.Output, input *tf.Tensor, y tf.Output) any {
	defer session.Close()
	return must(session.Run(map[tf.Output]*tf.Tensor{x: input}, []tf.Output{y}, nil))[0].Value()
}

func buildAndRun() any {
	scope := op.NewScope()
	x := op.Placeholder(scope, tf.Float)
	y := op.Relu(scope, op.MatMul(scope, x, op.Const(scope, [][]float32{{1, -2}, {3, -4}})))
	session := must(tf.NewSession(must(scope.Finalize()), nil))
	return run(session, x, must(tf.NewTensor([][]float32{{1, 10}})), y)
}

func only(graph *tf.Graph, ports map[string]tf.TensorInfo) tf.Output {
	for _, port := range ports {
		name, index, _ := strings.Cut(port.Name, ":")
		return graph.Operation(name).Output(must(strconv.Atoi(index)))
	}
	panic("the signature lacks an input or an output")
}

func loadAndRun(folder string, input *tf.Tensor) any {
	model := must(tf.LoadSavedModel(folder, []string{"serve"}, nil))
	signature := model.Signatures["serving_default"]
	return run(model.Session, only(model.Graph, signature.Inputs), input, only(model.Graph, signature.Outputs))
}

func main() {
	var shape []int64
	for _, size := range os.Args[3:] {
		shape = append(shape, must(strconv.ParseInt(size, 10, 64)))
	}
	input := must(tf.ReadTensor(tf.Float, shape, must(os.Open(os.Args[2]))))
	for _, line := range []any{tf.Version(), buildAndRun(), loadAndRun(os.Args[1], input)} {
		os.Stdout.Write(append(must(json.Marshal(line)), '\n'))
	}
}

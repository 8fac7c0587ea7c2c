//! client SAVED_MODEL INPUT SIZE...
//! Prints the library's version, the result of a graph that it builds, and the model's result for the floats in INPUT.
use std::{env, error::Error, fs};
use tensorflow::{
    ops, DataType, Graph, SavedModelBundle, Scope, Session, SessionOptions, SessionRunArgs, Tensor,
};

type Numbers = Result<Vec<f32>, Box<dyn Error>>;

fn build_and_run() -> Numbers {
    let scope = &mut Scope::new_root_scope();
    let x = ops::Placeholder::new()
        .dtype(DataType::Float)
        .build(scope)?;
    let weights = ops::constant(
        Tensor::new(&[2, 2]).with_values(&[1f32, -2., 3., -4.])?,
        scope,
    )?;
    let product = ops::mat_mul(x.clone(), weights, scope)?;
    let y = ops::relu(product, scope)?;

    let session = Session::new(&SessionOptions::new(), &scope.graph())?;
    let input = Tensor::new(&[1, 2]).with_values(&[1f32, 10.])?;
    let mut run = SessionRunArgs::new();
    run.add_feed(&x, 0, &input);
    let result = run.request_fetch(&y, 0);
    session.run(&mut run)?;
    Ok(run.fetch::<f32>(result)?.to_vec())
}

fn load_and_run(folder: &str, input: &Tensor<f32>) -> Numbers {
    let mut graph = Graph::new();
    let model = SavedModelBundle::load(&SessionOptions::new(), ["serve"], &mut graph, folder)?;
    let signature = model.meta_graph_def().get_signature("serving_default")?;
    let x = signature.inputs().values().next().ok_or("no input")?.name();
    let y = signature
        .outputs()
        .values()
        .next()
        .ok_or("no output")?
        .name();

    let mut run = SessionRunArgs::new();
    run.add_feed(&graph.operation_by_name_required(&x.name)?, x.index, input);
    let result = run.request_fetch(&graph.operation_by_name_required(&y.name)?, y.index);
    model.session.run(&mut run)?;
    Ok(run.fetch::<f32>(result)?.to_vec())
}

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = env::args().collect();
    let bytes = fs::read(&arguments[2])?;
    let values: Result<Vec<f32>, _> = bytes
        .chunks(4)
        .map(|b| b.try_into().map(f32::from_ne_bytes))
        .collect();
    let shape: Result<Vec<u64>, _> = arguments[3..].iter().map(|size| size.parse()).collect();
    let input = Tensor::new(&shape?).with_values(&values?)?;
    println!("{:?}", tensorflow::version()?);
    println!("{:?}", build_and_run()?);
    println!("{:?}", load_and_run(&arguments[1], &input)?);
    Ok(())
}

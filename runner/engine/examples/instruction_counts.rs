//! `instruction_counts FILE.wasm NAME POINTS` prints a line for each class of instructions: its name, its weight, and
//! how many of them one call runs at each point of a timed sweep. The last line is fuel under wasmtime's own costs.

use pybench_engine::fuel::{Class, operator_cost};
use wasmtime::component::{Component, Linker, ResourceTable};
use wasmtime::{Config, Engine, OperatorCost, Result, Store, StoreContextMut};
use wasmtime_wasi::{WasiCtx, WasiCtxView, WasiView};

wasmtime::component::bindgen!({ path: "wit", world: "suite" });

struct Host {
    wasi: WasiCtx,
    table: ResourceTable,
    /// The fuel that was left at each start and stop of a measured region.
    readings: Vec<u64>,
}

impl WasiView for Host {
    fn ctx(&mut self) -> WasiCtxView<'_> {
        WasiCtxView { ctx: &mut self.wasi, table: &mut self.table }
    }
}

fn read(mut store: StoreContextMut<Host>, (): ()) -> Result<()> {
    let left = store.get_fuel()?;
    store.data_mut().readings.push(left);
    Ok(())
}

fn fuels(cost: OperatorCost, path: &str, name: &str, points: u32) -> Result<Vec<u64>> {
    let engine = Engine::new(Config::new().consume_fuel(true).operator_cost(cost))?;
    let mut linker = Linker::new(&engine);
    wasmtime_wasi::p2::add_to_linker_sync(&mut linker)?;
    let mut region = linker.instance("pybench:suite/region@1.0.0")?;
    region.func_wrap("start", read)?;
    region.func_wrap("stop", read)?;
    let suite = SuitePre::new(linker.instantiate_pre(&Component::from_file(&engine, path)?)?)?;
    let fuel = |point| {
        let wasi = WasiCtx::builder().insecure_random_seed(1).build();
        let mut store = Store::new(&engine, Host { wasi, table: ResourceTable::new(), readings: Vec::new() });
        store.set_fuel(u64::MAX)?;
        let instance = suite.instantiate(&mut store)?;
        for _ in 0..2 {
            assert!(instance.pybench_suite_benchmarks().call_run(&mut store, name, point, 1)?.is_ok());
        }
        Ok(store.data().readings[2] - store.data().readings[3])
    };
    (0..points).map(fuel).collect()
}

fn main() -> Result<()> {
    let arguments = Vec::from_iter(std::env::args().skip(1));
    let [path, name, points] = &arguments[..] else { panic!("name a component, a sweep and its number of points") };
    let fuels = |cost| fuels(cost, path, name, points.parse()?);
    let line = |counts: &mut dyn Iterator<Item = u64>| counts.map(|count| format!(" {count}")).collect::<String>();
    // wasmtime charges each function that is entered, whatever the costs.
    let entries = fuels(operator_cost(|_| 0))?;
    for (class, weight) in Class::WEIGHTS {
        let own = fuels(operator_cost(|other| u8::from(other == class)))?;
        println!(
            "{class:?} {weight}{}",
            line(&mut own.iter().zip(&entries).map(|(own, entries)| own.saturating_sub(*entries)))
        );
    }
    println!("Default 1{}", line(&mut fuels(OperatorCost::new())?.into_iter()));
    Ok(())
}

//! The least that a seed can cost: fresh instances in a plain wasmtime loop. `bare_loop FILE.wasm`
//! prints the microseconds per call of `bench_trivial` under the best of two allocators.

use std::time::Instant;

use wasmtime::component::{Component, Linker, ResourceTable};
use wasmtime::{Config, Enabled, Engine, PoolingAllocationConfig, Result, Store};
use wasmtime_wasi::{WasiCtx, WasiCtxView, WasiView};

wasmtime::component::bindgen!({ path: "wit", world: "suite" });

const SEEDS: u32 = 50_000;

struct Host(WasiCtx, ResourceTable);

impl WasiView for Host {
    fn ctx(&mut self) -> WasiCtxView<'_> {
        WasiCtxView { ctx: &mut self.0, table: &mut self.1 }
    }
}

fn microseconds(config: &Config, path: &str) -> Result<f64> {
    let engine = Engine::new(config)?;
    let mut linker = Linker::new(&engine);
    wasmtime_wasi::p2::add_to_linker_sync(&mut linker)?;
    let mut region = linker.instance("pybench:suite/region@1.0.0")?;
    region.func_wrap("start", |_, ()| Ok(()))?;
    region.func_wrap("stop", |_, ()| Ok(()))?;
    let suite = SuitePre::new(linker.instantiate_pre(&Component::from_file(&engine, path)?)?)?;
    let started = Instant::now();
    for seed in 0..SEEDS {
        let mut store = Store::new(&engine, Host(WasiCtx::builder().build(), ResourceTable::new()));
        let scores = suite.instantiate(&mut store)?.pybench_suite_benchmarks().call_score(
            &mut store,
            "bench_trivial",
            0,
            seed,
        )?;
        assert!(scores.is_ok());
    }
    Ok(started.elapsed().as_secs_f64() * 1e6 / f64::from(SEEDS))
}

fn main() -> Result<()> {
    let path = std::env::args().nth(1).expect("name a component");
    let mut pool = PoolingAllocationConfig::new();
    pool.linear_memory_keep_resident(2 << 20).table_keep_resident(1 << 16).pagemap_scan(Enabled::Auto);
    let pooled = microseconds(Config::new().allocation_strategy(pool), &path)?;
    println!("{}", pooled.min(microseconds(&Config::new(), &path)?));
    Ok(())
}

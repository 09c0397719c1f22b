fn main() -> std::process::ExitCode {
    #[cfg(all(target_env = "gnu", target_feature = "crt-static"))]
    cordon_shim::lookups::keep_lookups_built_in();
    cordon::cli::main(std::env::args_os().collect())
}

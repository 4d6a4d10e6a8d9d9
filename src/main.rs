fn main() -> std::process::ExitCode {
    ocp_usage::run()
}

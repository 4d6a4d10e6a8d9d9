fn main() -> std::process::ExitCode {
    eip_monitor::run()
}

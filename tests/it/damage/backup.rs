//! A backup that is taken as the manual says restores every table.

use super::*;

/// Copies the state in the three steps of the manual while payloads arrive, restores it alone, and rebuilds.
fn assert_restores_from_a_live_backup(lake: &Lake, restored: &Lake) {
    lake.run(&["bill", "import", &sample("bills/aws.csv")]).exits(0);
    lake.set_model(&prices(1), &[]).exits(0);
    let payload = |number: u32| Upload::new(number).hours(0..i64::from(number) * 4).bytes();
    lake.accept(&payload(1));
    let files: Vec<String> = (2..=9).map(|number| lake.file(payload(number))).collect();
    let mut writer = lake
        .command(&["replay"])
        .args(&files)
        .stdout(Stdio::null())
        .spawn()
        .unwrap();
    let is_index = |key: &str| key.contains("/manifests/") || key.contains("/cloud/index/");
    let is_copied_in = |step: u8, key: &str| match step {
        1 => is_index(key),
        2 => !is_index(key) && !key.contains("/scratch/"),
        _ => key.contains("/sources/") || key.contains("/clusters/"),
    };
    for step in 1..=3 {
        for (key, bytes) in lake.everything() {
            if key.starts_with("_ocp-usage/") && is_copied_in(step, &key) {
                restored.put(&key, bytes);
            }
        }
    }
    assert!(writer.wait().unwrap().success());

    restored.run(&["rebuild"]).exits(0);
    restored.run(&["verify"]).exits(0);
    assert!(!restored.marks().is_empty());
    for number in 2..=9 {
        restored.accept(&payload(number));
    }
    assert_eq!(restored.objects().tables(), lake.objects().tables());
    assert!(!restored.keys_with("/cloud_line_items_daily/").is_empty());
}

#[test]
fn a_folder_is_restored_from_a_backup_taken_while_payloads_arrive() {
    assert_restores_from_a_live_backup(&Lake::new(), &Lake::new());
}

#[test]
#[ignore = "needs minio"]
fn a_bucket_is_restored_from_a_backup_taken_while_payloads_arrive() {
    assert_restores_from_a_live_backup(&Lake::on_minio(), &Lake::on_minio());
}
